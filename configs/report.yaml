defaults:
  - common
  - _self_

runs: runs      # a folder with runs at any depth, a pattern, or a list of them: [a,b]
out: report     # the folder for report.html, curves.png, groups.csv and runs.csv
group_by: null  # the settings that make a group, as in [agent.name,lr]; null is all that differ, but the seed
window: 100     # a run's score is the mean of this many of its latest games
