"""What every interface for programs shares: tokens, limits, errors, paging and idempotency."""
