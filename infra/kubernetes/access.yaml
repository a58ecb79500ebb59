# What pods run as. It has no rights at all.
apiVersion: v1
kind: ServiceAccount
metadata:
  name: evenhand-trainer
automountServiceAccountToken: false
---
# What Airflow's workers run as, or hold a token of.
apiVersion: v1
kind: ServiceAccount
metadata:
  name: evenhand-launcher
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: evenhand-launcher
rules:
  - {apiGroups: [""], resources: [pods], verbs: [create, get, list, patch, delete]}
  - {apiGroups: [""], resources: [pods/log], verbs: [get]}
  - {apiGroups: [""], resources: [events], verbs: [list]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: evenhand-launcher
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: evenhand-launcher}
subjects:
  - {kind: ServiceAccount, name: evenhand-launcher}
