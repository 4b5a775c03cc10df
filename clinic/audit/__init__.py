"""Who read or changed what, and when. Patients are named by UUID alone."""
