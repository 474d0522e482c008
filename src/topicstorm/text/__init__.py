"""The cleaning stage: from a post's text to its terms."""
