"""Cards: built once from a quest, then drawn as HTML, text, widgets or by the lab extension."""
