"""What every other package builds on. Nothing here knows of a learner, nature or channel class."""
