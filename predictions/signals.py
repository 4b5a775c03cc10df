from django.dispatch import Signal

# Sent inside the writing transaction, with `cares`: the Care of each patient whose lists and counts were just renewed.
care_refreshed = Signal()

# Sent inside the scoring job's transaction, with `screenings`: live ones that have just got their result.
screenings_scored = Signal()
