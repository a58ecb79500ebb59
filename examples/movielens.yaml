# MovieLens ml-latest-small (Harper and Konstan, 2015; research use with credit), for `evenhand benchmark`.
# The data is not part of this project: point the two paths at your copy.
name: movielens
home: home/movielens
events:
  path: ../../shared/data/movielens-small/ratings.csv.gz
  user: userId
  item: movieId
  time: timestamp
  outcome: {column: rating, at_least: 3.5}
items:
  path: ../../shared/data/movielens-small/movies.csv.gz
  id: movieId
  features: [{name: genres, split: "|"}]
models: [mp2, ranknet]
