"""The cohort, an SVM per person, and the thresholds that keep a false-name rate."""
