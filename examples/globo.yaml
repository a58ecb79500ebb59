# Ten days of clicks on the Globo.com news portal (Moreira, Ferreira and da Cunha, 2018).
# The data is not part of this project: point the two paths at your copy.
name: globo
home: home/globo
window_days: 7
events:
  path: ../../shared/data/globo/clicks/*.csv.gz
  user: user_id
  item: click_article_id
  time: click_timestamp
items:
  path: ../../shared/data/globo/articles.csv.gz
  id: article_id
  features: [category_id]
