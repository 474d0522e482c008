"""The hashtag and classification stages: seeds, hybrid hashtags and online Naive Bayes."""
