"""Turn a care plan's codes and values into sentences. No Django."""
