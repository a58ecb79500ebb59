# Amazon Beauty reviews, 5-core (McAuley et al., 2015; prepared by Zhou et al., 2020), for `evenhand benchmark`.
# The data is not part of this project: point the two paths at your copy.
name: beauty
home: home/beauty
events:
  path: ../../shared/data/beauty/events.csv.gz
  user: user_id
  item: item_id
  time: timestamp
  order: position
items:
  path: ../../shared/data/beauty/items.csv.gz
  id: item_id
  features: [{name: attributes, split: "|"}]
