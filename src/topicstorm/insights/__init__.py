"""What follows from the topics of each window: trends, surges, forecasts and relations."""
