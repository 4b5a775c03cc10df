"""What every page shares: form handling, template tags and the home page."""
