from patients.imports import services
from tests.routes import CLINICIANS

NAMES = ("start", "template", "detail", "columns", "commit", "discard", "undo", "refused", "export")
ROUTES = {f"imports:{name}": CLINICIANS for name in NAMES}


def arguments(staff):
    run = services.upload(by=staff["nurse"], name="list.csv", content=b"Name,Sex,Age\nAda Okafor,F,45\n")
    return {"run": run.uuid, "suffix": "csv"}
