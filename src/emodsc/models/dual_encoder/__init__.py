"""The dual encoder of Pulatov et al. 2023."""
