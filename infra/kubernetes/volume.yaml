# Holds the config, the logs and `home`. Its storage class must support flock, as NFS 4 and CephFS do.
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: evenhand
spec:
  accessModes: [ReadWriteMany]
  resources:
    requests: {storage: 200Gi}
