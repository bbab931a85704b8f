# Two replicas of a share that fetches on a miss. Each has a cache of its own, and both accept the same tokens.
# docs/guides/containers.md shows how to make the Secrets.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: skills
spec:
  replicas: 2
  selector:
    matchLabels: { app: skills }
  template:
    metadata:
      labels: { app: skills }
    spec:
      automountServiceAccountToken: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 10001
        runAsGroup: 10001
        fsGroup: 10001
        seccompProfile: { type: RuntimeDefault }
      containers:
        - name: share
          image: registry.example/skillmount
          args: [serve, --listen, "0.0.0.0:4918", --max-size, 4G, --pull, github.com/acme]
          env:
            - { name: SKILLMOUNT_SECRETS, value: /etc/skillmount }
            # git's login for private sources. Only the share has it.
            - { name: GIT_TOKEN, valueFrom: { secretKeyRef: { name: skills-git, key: token, optional: true } } }
            - { name: GIT_CONFIG_COUNT, value: "1" }
            - { name: GIT_CONFIG_KEY_0, value: credential.helper }
            - {
                name: GIT_CONFIG_VALUE_0,
                value: '!f() { echo username=x-access-token; echo "password=$GIT_TOKEN"; }; f',
              }
          ports:
            - { name: http, containerPort: 4918 }
          readinessProbe:
            httpGet: { path: /-/health, port: http }
          resources:
            requests: { cpu: 100m, memory: 256Mi }
            limits: { memory: 1Gi }
          securityContext:
            readOnlyRootFilesystem: true
            allowPrivilegeEscalation: false
            capabilities: { drop: [ALL] }
          volumeMounts:
            - { name: cache, mountPath: /var/lib/skillmount }
            - { name: secrets, mountPath: /etc/skillmount, readOnly: true }
      volumes:
        # Above --max-size, since a fetch needs room before gc can act.
        - { name: cache, emptyDir: { sizeLimit: 10Gi } }
        - { name: secrets, secret: { secretName: skills-share } }
---
apiVersion: v1
kind: Service
metadata:
  name: skills
spec:
  selector: { app: skills }
  ports:
    - { name: http, port: 4918, targetPort: http }
  # A client's requests should reach the replica that has fetched its set.
  sessionAffinity: ClientIP
