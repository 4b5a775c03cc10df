from patients.models.care import AlertAction, CareStep, Diagnosis, DoctorRequest, LabOrder, LabTest
from patients.models.measured import LabResult, Measured, Reading, Site, Visit
from patients.models.patient import DuplicatePair, Patient, PatientRevision, Sex
from patients.models.rows import ClinicalRow, Source
from patients.models.search import SearchTerm, WordKey

__all__ = [
    "AlertAction",
    "CareStep",
    "ClinicalRow",
    "Diagnosis",
    "DoctorRequest",
    "DuplicatePair",
    "LabOrder",
    "LabResult",
    "LabTest",
    "Measured",
    "Patient",
    "PatientRevision",
    "Reading",
    "SearchTerm",
    "Sex",
    "Site",
    "Source",
    "Visit",
    "WordKey",
]
