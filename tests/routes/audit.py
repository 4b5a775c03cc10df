from tests.routes import ADMIN

ROUTES = {"audit:events": ADMIN, "audit:verification": ADMIN}
