from django.dispatch import Signal

# Sent inside the writing transaction, with `ids`: the patients whose record changed.
patients_changed = Signal()
