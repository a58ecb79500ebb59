# The whole day in one pod, for a cluster without Airflow or Kubeflow. Set `suspend: false` to use it.
apiVersion: batch/v1
kind: CronJob
metadata:
  name: evenhand-daily
spec:
  suspend: true
  schedule: "0 2 * * *"
  timeZone: Etc/UTC  # make it the config's
  concurrencyPolicy: Forbid
  jobTemplate:
    spec:
      backoffLimit: 2
      template:
        spec:
          restartPolicy: Never
          serviceAccountName: evenhand-trainer
          securityContext:
            runAsNonRoot: true
            runAsUser: 10001
            fsGroup: 10001
            fsGroupChangePolicy: OnRootMismatch
            seccompProfile: {type: RuntimeDefault}
          tolerations:
            - {key: nvidia.com/gpu, operator: Exists, effect: NoSchedule}
          containers:
            - name: run
              image: evenhand
              command: [sh, -c, "evenhand run -c evenhand.yaml && evenhand clean -c evenhand.yaml"]
              workingDir: /srv/evenhand
              env:
                - {name: EVENHAND_DEVICE, value: cuda}
                - {name: EVENHAND_ACTOR, value: the daily CronJob}
                - name: MLFLOW_TRACKING_URI
                  valueFrom:
                    secretKeyRef: {name: mlflow, key: uri}
              resources:
                requests: {cpu: "4", memory: 16Gi}
                limits: {memory: 16Gi, nvidia.com/gpu: "1"}
              securityContext:
                allowPrivilegeEscalation: false
                capabilities: {drop: [ALL]}
              volumeMounts:
                - {name: home, mountPath: /srv/evenhand}
                - {name: shared-memory, mountPath: /dev/shm}
          volumes:
            - name: home
              persistentVolumeClaim: {claimName: evenhand}
            - name: shared-memory
              emptyDir: {medium: Memory, sizeLimit: 2Gi}
