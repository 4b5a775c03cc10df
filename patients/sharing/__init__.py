"""Who may see a patient: grants, emergency access, transfer and erasure."""
