from django.apps import AppConfig


class GovernanceConfig(AppConfig):
    name = "mlops.governance"

    def ready(self) -> None:
        from mlops.governance.services import labels, serving, shadow
        from predictions.services.versions import LOADERS
        from predictions.signals import care_refreshed, screenings_scored

        LOADERS[serving.ADJUSTED] = serving.load_adjusted
        care_refreshed.connect(labels.keep)
        screenings_scored.connect(shadow.queue)
