"""Clinical knowledge, free of Django: measures, units, danger and flag rules, diagnostic criteria, questionnaires."""
