# Two weeks of short-video impressions from KuaiRand-Pure (Gao et al., CIKM 2022; CC BY-SA 4.0).
# The data is not part of this project: point the two paths at your copy.
name: kuairand
home: home/kuairand
timezone: Asia/Shanghai
events:
  path: ../../shared/data/kuairand/impressions.csv.gz
  user: user_id
  item: video_id
  time: time_ms
  outcome: {column: is_click, positive: [1]}
items:
  path: ../../shared/data/kuairand/videos.csv.gz
  id: video_id
  features:
    - {name: tag, split: ","}
    - author_id
    - video_type
    - upload_type
    - music_id
    - music_type
    - server_width
    - server_height
    - {name: video_duration, kind: number}
