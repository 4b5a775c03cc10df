from django.apps import AppConfig


class LabConfig(AppConfig):
    name = "mlops.lab"

    def ready(self) -> None:
        from mlops.lab.services import fits
        from predictions.services.versions import LOADERS

        LOADERS[fits.JOBLIB] = fits.load_version
