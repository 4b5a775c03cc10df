"""The care plan: pure rules from a patient's record to conditions and actions. No Django, and no sentences."""
