"""The REST interface."""

import environ

API_REQUESTS_A_MINUTE = environ.Env().int("DIASCREEN_API_RATE", default=6000)

REST_FRAMEWORK = {
    "DEFAULT_AUTHENTICATION_CLASSES": ["clinic.api.authentication.BearerAuthentication"],
    "DEFAULT_PARSER_CLASSES": ["clinic.api.parsers.ExactJSONParser"],
    "DEFAULT_RENDERER_CLASSES": ["rest_framework.renderers.JSONRenderer"],
    "DEFAULT_CONTENT_NEGOTIATION_CLASS": "clinic.api.parsers.AlwaysJson",
    "DEFAULT_SCHEMA_CLASS": "clinic.api.schema.Schema",
    "DEFAULT_METADATA_CLASS": None,
    "EXCEPTION_HANDLER": "clinic.api.errors.respond",
    "URL_FORMAT_OVERRIDE": None,
}

SPECTACULAR_SETTINGS = {
    "TITLE": "DiaScreen REST API",
    "VERSION": "1",
    "DESCRIPTION": "A score is a reason to test, never a diagnosis. A token acts as its user, with their roles.",
    "OAS_VERSION": "3.1.0",
    "SCHEMA_PATH_PREFIX": "/api/v1/",
    "PREPROCESSING_HOOKS": ["clinic.api.schema.only_rest"],
    "POSTPROCESSING_HOOKS": [],
    "ENUM_GENERATE_CHOICE_DESCRIPTION": False,
    "ENFORCE_NON_BLANK_FIELDS": True,
    "SORT_OPERATIONS": False,
}
