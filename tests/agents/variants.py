VARIANTS=[["agent=fun"],["agent=lstm"]]
