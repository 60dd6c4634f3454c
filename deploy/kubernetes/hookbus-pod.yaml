# What the agent's, the console's and the workers' Deployments share.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: any
spec:
  template:
    spec:
      automountServiceAccountToken: false
      # A Service named "hookbus" would otherwise set HOOKBUS_PORT.
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        fsGroup: 1000
        seccompProfile: { type: RuntimeDefault }
      containers:
        - name: hookbus
          envFrom:
            - configMapRef: { name: hookbus }
            - secretRef: { name: nats }
          ports:
            - { name: health, containerPort: 8080 }
          startupProbe:
            httpGet: { port: health, path: /livez }
            periodSeconds: 2
            failureThreshold: 30
          readinessProbe:
            httpGet: { port: health, path: /readyz }
            periodSeconds: 2
          livenessProbe:
            httpGet: { port: health, path: /livez }
            timeoutSeconds: 5
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: { drop: [ALL] }
          volumeMounts:
            # For the cache of compiled TypeScript.
            - { name: home, mountPath: /home/node }
      volumes:
        - { name: home, emptyDir: { sizeLimit: 100Mi } }
