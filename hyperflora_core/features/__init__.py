"""From reflectance to what a learner sees."""
