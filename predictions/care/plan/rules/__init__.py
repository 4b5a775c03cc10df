"""Each rule takes a `PatientRecord`, the `FacilitySettings` and today's date, and yields `CareAction`s."""
