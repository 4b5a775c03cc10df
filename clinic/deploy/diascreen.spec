# A folder that runs DiaScreen on a PC with no Python. Build it on the kind of system that will run it:
#   uv run --no-dev --group freeze pyinstaller clinic/deploy/diascreen.spec
import os
import tempfile
from importlib.util import find_spec
from pathlib import Path

from PyInstaller.utils.hooks import collect_data_files, collect_dynamic_libs, copy_metadata

ROOT = Path(SPECPATH).parents[1]
OWN = ("clinic", "patients", "predictions", "mlops")

# Reading the settings must not touch a real clinic.
scratch = tempfile.TemporaryDirectory()
os.environ.update(DIASCREEN_DATA=scratch.name, DJANGO_SETTINGS_MODULE="clinic.settings")

from clinic import settings

# Commands, jobs, migrations, template tags and backends are found by name, where PyInstaller cannot follow.
libraries = {app.partition(".")[0] for app in settings.INSTALLED_APPS} - {*OWN, "django"}
libraries |= {"anyascii", "celery", "chardet", "fhir.resources.R4B", "granian", "kombu", "psycopg", "tzdata"}
libraries |= {"whitenoise"}
modules, data = [], [(str(ROOT / "templates"), "clinic/templates"), *copy_metadata("diascreen", recursive=True)]
for package in OWN:
    for file in (ROOT / package).rglob("*"):
        place = file.relative_to(ROOT)
        if file.suffix == ".py":
            modules.append(".".join(place.with_suffix("").parts).removesuffix(".__init__"))
        elif file.is_file() and not {"__pycache__", "deploy"} & set(place.parts):
            data.append((str(file), str(place.parent)))
for library in (*libraries, "imblearn", "xgboost"):
    data += collect_data_files(library)
for library in libraries:
    # By file: importing a Django app's modules needs Django to be running.
    folder = Path(find_spec(library).origin).parent
    places = ((library, *file.relative_to(folder).with_suffix("").parts) for file in folder.rglob("*.py"))
    modules += [".".join(parts).removesuffix(".__init__") for parts in places if not {"tests", "testing"} & set(parts)]

analysis = Analysis(
    [str(ROOT / "clinic/__main__.py")],
    pathex=[str(ROOT)],
    hiddenimports=[*modules, "argon2", "psycopg_pool"],
    datas=data,
    binaries=collect_dynamic_libs("xgboost"),
    excludes=["tkinter", "pytest", "mypy", "hypothesis", "playwright", "IPython"],
)
program = EXE(PYZ(analysis.pure), analysis.scripts, [("X utf8", None, "OPTION")], exclude_binaries=True, name="diascreen")
COLLECT(program, analysis.binaries, analysis.datas, name="diascreen")
