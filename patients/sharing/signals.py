from django.dispatch import Signal

# Sent inside the erasing transaction, with `patients`: the record and those merged into it, still with their identity.
patient_erased = Signal()
