"""The Kaplan-Meier curves of risk groups, and the test between them."""
