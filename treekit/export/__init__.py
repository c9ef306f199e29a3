"""Ways to see, ship and keep a fitted tree. All of them read its data alone, and none needs a plugin."""
