defaults:
  - common
  - _self_

runs: runs       # a folder with runs at any depth, a pattern, or a list of them: [a,b]
out: report      # a folder for a page and its tables, or one figure: a .pdf, .svg or .png file
metric: return   # or length, a number of the env's info such as is_success, or a logged scalar such as policy/entropy
x: steps         # the horizontal axis: steps, frames or seconds
group_by: null   # the settings that make a group, as in [agent.name,lr]; null is all that differ, but the seed
window: 100      # a run's score is the mean over this many of its latest episodes
labels: null     # your own names for groups, panels and the vertical axis, as in [fun:FuN,pong:Pong]
aggregate: true  # add panels that sum up the envs, where their scores have one unit
width: null      # of a single figure, in inches; null is 6.75, or 3.25 for one panel with a short legend
