# An agent whose skills are an image that `skillmount export oci://…` pushed. It needs no share and no skillmount.
apiVersion: batch/v1
kind: Job
metadata:
  name: agent-with-image-volume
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
        - name: skills
          image:
            # Put here the image's digest, which export prints. The kubelet checks that, and not the set's tag.
            reference: registry.example/acme/skills@sha256:0000000000000000000000000000000000000000000000000000000000000000
