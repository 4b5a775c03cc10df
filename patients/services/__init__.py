"""Every write. A service takes the actor, checks access, audits, and announces the change, in one transaction."""
