# Sends one load to an LLM server from four pods. Set the image, the URL and the claim, then:
#   kubectl apply -f serving-job.yaml
# When the Job has ended, run `llmkit merge` on the claim's files.

# Gives pod 0 the name at which the others meet it.
apiVersion: v1
kind: Service
metadata:
  name: llmkit-serving
spec:
  clusterIP: None
  publishNotReadyAddresses: true
  selector:
    job-name: llmkit-serving
---
apiVersion: batch/v1
kind: Job
metadata:
  name: llmkit-serving
spec:
  completionMode: Indexed
  # These two and --world-size must be equal.
  completions: 4
  parallelism: 4
  # A pod that starts again cannot rejoin the run.
  backoffLimit: 0
  activeDeadlineSeconds: 3600
  template:
    spec:
      subdomain: llmkit-serving
      restartPolicy: Never
      containers:
        - name: llmkit
          # Your own image, with llmkit on its PATH.
          image: example.com/llmkit:0.1.0
          command: [llmkit, bench-serving]
          args:
            - --world-size=4
            - --rendezvous=llmkit-serving-0.llmkit-serving:29500
            - --base-url=http://sglang:30000
            - --max-concurrency=256
            - --num-prompts=2000
            - --repeat=3
            - --output=/results/run.json
          env:
            # So that a slow rank is named by its node, and not by its pod.
            - name: NODE_NAME
              valueFrom:
                fieldRef:
                  fieldPath: spec.nodeName
          resources:
            requests:
              cpu: "2"
              memory: 1Gi
          volumeMounts:
            - name: results
              mountPath: /results
      volumes:
        - name: results
          # It must allow ReadWriteMany.
          persistentVolumeClaim:
            claimName: llmkit-results
