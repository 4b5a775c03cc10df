"""The words that people head their columns with."""

# fmt: off
# By the key of each of `headers.FIELDS`. A measure's own spellings are in the catalogue.
OF_FIELDS = {
    "name": ("names", "full name", "full names", "patient", "client", "nom", "nombre"),
    "given_name": (
        "given names", "first name", "first names", "forename", "forenames", "fname", "prenom"),
    "middle_name": ("middle names", "other name", "other names"),
    "family_name": ("surname", "last name", "lname", "nom de famille", "apellido"),
    "phone": tuple(
        f"{word} {number}" for word in ("phone", "telephone", "tel", "mobile", "mobile phone", "cell", "cell phone",
                                        "gsm", "contact", "contact phone") for number in ("", "no", "number")),
    "birth_date": (
        "dob", "born", "birthday", "birth year", "yob", "dob age", "dob or age", "birth date or age",
        "date birth age", "date de naissance", "fecha de nacimiento"),
    "visit_date": (
        "date", "date seen", "seen on", "screening date", "date screened", "test date", "encounter date",
        "clinic date", "date time", "date and time", "visit date time", "visit date and time", "timestamp", "fecha",
        "sample date", "collection date", "date collected", "exam date", "examination date", "consultation date",
        "attendance date", "date attended", "date tested", "screened on", "outreach date", "camp date"),
    "visit_time": ("time", "time seen"),
    "village": ("town", "community", "address", "residence", "locality", "village town"),
    "folder_number": (
        "folder", "mrn", "uhid", "patient id", "patient no", "patient number", *(
        f"{word} {number}" for word in ("folder", "file", "card", "hospital", "hosp", "opd", "medical record", "reg",
                                        "registration", "chart", "client", "op")
        for number in ("no", "number", "id"))),
    "clinic_number": ("clinic no", "clinic id"),
    "site": ("outreach site", "screening site", "venue"),
    "second_contact": (
        "next of kin", "nok", "nok phone", "next of kin phone", "emergency contact", "alternative phone",
        "alternate phone", "other phone", "phone 2"),
    "consent_to_call": ("agrees to be called", "may call", "ok to call"),
    "died_on": ("death date", "date died"),
    "meter": ("meter no", "meter id", "meter number"),
    "note": ("notes", "remark", "remarks", "comment", "comments", "remarks comments", "observaciones"),
    "symptoms": ("symptom", "complaint", "complaints", "presenting complaint", "presenting complaints", "c o",
                 "chief complaint", "chief complaints", "main complaint", "signs and symptoms", "signs symptoms",
                 "sintomas", "symptomes", "motivo de consulta", "plaintes", "keluhan"),
    "blood_pressure": (
        "bp", "pressure", "sys dia", "bp sys dia", "sbp dbp", "systolic diastolic", "blood pressure sys dia",
        "blood pressure systolic diastolic", "bp systolic diastolic", "tension arterielle", "presion arterial"),
    "age_and_sex": ("age sex", "age gender"),
    "unit": ("units", "uom"),
}
# Regional and foreign headers, by the header that they mean.
ALSO_WRITTEN = {
    "name": ("nama", "nome", "nombres", "nombre completo", "nom et prenom", "nom et prenoms", "name and surname"),
    "given_name": ("prenoms",),
    "family_name": ("apellidos", "apellido paterno", "apellido materno", "sobrenome"),
    "phone": ("telefono", "telefone", "celular"),
    "folder_number": ("expediente", "dossier", "no dossier", "prontuario", "no rm"),
    "birth_date": ("data de nascimento", "tanggal lahir"),
    "visit_date": ("date de consultation", "date de visite", "fecha de consulta", "tanggal"),
    "blood_pressure": ("ta", "pressao arterial", "tekanan darah"),
    "age": ("umur", "usia"),
    "sex": ("genero", "jk", "jenis kelamin"),
    "weight": ("berat badan",),
    "height": ("estatura", "tinggi badan"),
    "waist": ("cintura",),
    "glucose": ("glucosa capilar", "glucemia capilar", "glicemia capilar", "glycemie capillaire", "gula darah", "dtx",
                "dxt"),
    "fbs": ("gaj", "glicemia de jejum", "gula darah puasa"),
    "rbs": ("gula darah sewaktu",),
    "glucose_timing": ("ayuno", "en ayunas", "a jeun", "jejum"),
    "pregnant": ("enceinte", "embarazada", "gestante", "hamil"),
    "known_diabetes": ("k c o dm", "known case dm", "known case diabetes"),
}
# Words that change nothing about what a column holds.
FILLERS = frozenset({
    "of", "the", "s", "patient", "patients", "pt", "client", "level", "levels", "value", "reading", "result",
    "results", "measured", "measurement", "serum", "mean", "avg", "average", "current", "today", "is", "has", "in",
    "est", "estimated", "approx", "resting", "sitting", "test", "repeat", "1st", "2nd", "3rd"})
GLUCOSE_STEMS = ("gluc", "gluk", "glyc", "glic", "glyk", "sugar", "sucre", "azucar", "zucker", "sukari", "a1c", "gtt",
                 "prandial", "dextro", "accuche", "gliuk", "glyuk", "sakhar", "seker", "xuetang", "duonghuyet")
GLUCOSE_WORDS = frozenset({"fbs", "rbs", "fbg", "rbg", "fpg", "rpg", "bs", "bg", "bgl", "bsl", "cbg", "glu", "ppbs",
                           "pp", "fasting", "random", "gula", "gds", "gdp", "gda", "gd2pp", "hgt", "dtx", "dxt",
                           "grbs", "bsf", "bsr", "plbs", "ppg", "skr", "lskr"})
TICKS = ("x", "/", "1", "y", "yes", "✓", "✔", "√")
FASTING_WORDS = (["fasting"], ["fasted"], ["a", "jeun"], ["ayuno"], ["en", "ayunas"], ["jejum"])
# fmt: on
