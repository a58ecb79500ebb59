# KuaiRec's liked videos (Gao et al., CIKM 2022), which have no times, for `evenhand benchmark --test --pool`.
# The data is not part of this project: point the two paths at your copy.
name: kuairec
home: home/kuairec
events:
  path: ../../shared/data/kuairec/train.csv.gz
  user: user_id
  item: item_id
items:
  path: ../../shared/data/kuairec/items.csv.gz
  id: item_id
  features: [{name: tags, split: "|"}]
