"""FHIR R4 at /fhir/, and CDS Hooks at /cds-services."""
