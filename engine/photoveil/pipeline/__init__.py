"""The way of a photo or a video: plan, edit, paint, save, judge, and plan again."""
