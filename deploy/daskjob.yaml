# One simulation on its own cluster, through the Dask operator:  kubectl apply -f daskjob.yaml
# The secret `object-store` holds AWS_ACCESS_KEY_ID, AWS_SECRET_ACCESS_KEY and AWS_ENDPOINT_URL.
apiVersion: kubernetes.dask.org/v1
kind: DaskJob
metadata:
  name: immuno-dask
spec:
  job:
    spec:
      restartPolicy: OnFailure  # the same command resumes the cube
      securityContext: &non-root { runAsNonRoot: true, runAsUser: 1000 }
      containers:
        - name: job
          image: &image registry.example.org/immuno-dask:0.1.0
          envFrom: &secrets [{ secretRef: { name: object-store } }]
          command: [sh, -c]
          args:
            - >-
              exec immuno-dask simulate model1 --patients 10000 --ics 10000
              --out s3://my-bucket/cube.zarr --cluster "$DASK_SCHEDULER_ADDRESS"
  cluster:
    spec:
      worker:
        replicas: 32
        spec:
          securityContext: *non-root
          containers:
            - name: worker
              image: *image
              envFrom: *secrets
              args: [dask, worker, --name, $(DASK_WORKER_NAME), --nthreads, "1"]
              resources:
                requests: { cpu: "1", memory: 1Gi }
                limits: { cpu: "1", memory: 2Gi }
      scheduler:
        spec:
          securityContext: *non-root
          containers:
            - name: scheduler
              image: *image
              args: [dask, scheduler]
              ports:
                - { name: tcp-comm, containerPort: 8786, protocol: TCP }
                - { name: http-dashboard, containerPort: 8787, protocol: TCP }
        service:
          type: ClusterIP
          selector:
            dask.org/cluster-name: immuno-dask
            dask.org/component: scheduler
          ports:
            - { name: tcp-comm, port: 8786, targetPort: tcp-comm, protocol: TCP }
            - { name: http-dashboard, port: 8787, targetPort: http-dashboard, protocol: TCP }
