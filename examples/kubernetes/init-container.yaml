# An agent whose skills an init container copies from the share, by the lock in the ConfigMap skills-lock.
apiVersion: batch/v1
kind: Job
metadata:
  name: agent-with-init-container
spec:
  template:
    spec:
      restartPolicy: Never
      automountServiceAccountToken: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 10001
        runAsGroup: 10001
        fsGroup: 10001
        seccompProfile: { type: RuntimeDefault }
      initContainers:
        - name: skills
          image: registry.example/skillmount
          args: [export, --format, dir, --lock, /lock/.skillmount.lock.yaml, --share-only, /skills]
          env:
            - { name: SKILLMOUNT_FROM, value: "http://skills:4918" }
            - { name: SKILLMOUNT_TOKEN, valueFrom: { secretKeyRef: { name: skills-agents, key: token } } }
          securityContext:
            readOnlyRootFilesystem: true
            allowPrivilegeEscalation: false
            capabilities: { drop: [ALL] }
          volumeMounts:
            - { name: lock, mountPath: /lock, readOnly: true }
            - { name: skills, mountPath: /skills }
      containers:
        - name: agent
          image: registry.example/my-agent
          env:
            - { name: HOME, value: /home/agent }
          securityContext:
            readOnlyRootFilesystem: true
            allowPrivilegeEscalation: false
            capabilities: { drop: [ALL] }
          volumeMounts:
            - { name: home, mountPath: /home/agent }
            # Without this, the runtime would make .claude for the next mount, and give it to root.
            - { name: settings, mountPath: /home/agent/.claude }
            - { name: skills, mountPath: /home/agent/.claude/skills, readOnly: true }
      volumes:
        - { name: home, emptyDir: {} }
        - { name: settings, emptyDir: {} }
        - { name: skills, emptyDir: {} }
        - { name: lock, configMap: { name: skills-lock } }
