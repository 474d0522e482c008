"""`topicstorm evaluate`: how good the classes and topics of a user's own posts are."""
