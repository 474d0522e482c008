"""Results for an analyst: frames, figures, and answers for their own rows."""
