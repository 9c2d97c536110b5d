# Targets: receiver, worker (the default, for a CPU) and worker-cuda. See docs/deployment.md.

FROM python:3.11.16-slim-bookworm@sha256:528257d48c1da0dcecc2e725d1ae34498d60c965f1241e39cd6a85a8859bdf84 AS base
ENV PATH=/opt/riskline/bin:$PATH \
    PIP_CONSTRAINT=/opt/riskline/constraints.txt \
    PIP_DISABLE_PIP_VERSION_CHECK=1 \
    PIP_NO_CACHE_DIR=1 \
    PYTHONUNBUFFERED=1 \
    RISKLINE_HOME=/var/lib/riskline
RUN python -m venv /opt/riskline \
    && useradd --uid 10001 --user-group --no-create-home --home-dir /var/lib/riskline riskline \
    && install -d -o riskline -g riskline -m 700 /var/lib/riskline
COPY constraints.txt requirements/receiver.txt requirements/models.txt /opt/riskline/
RUN pip install --requirement /opt/riskline/receiver.txt

FROM base AS package
WORKDIR /source
COPY . /source/
RUN pip wheel --no-deps --wheel-dir /wheel . \
    && pip install --no-deps --no-warn-script-location --root /package /wheel/*.whl

FROM base AS base-model
WORKDIR /source
RUN pip install huggingface-hub numpy tokenizers
COPY ml /source/ml/
RUN mkdir /base-model \
    && for name in config.json tokenizer.json model.safetensors; do \
        file=$(python -c "from ml.neural.base import BaseModel; print(BaseModel().file('$name'))") \
        && install -m 644 "$file" "/base-model/$name" || exit 1; \
    done

FROM base AS receiver
COPY --from=package /package/opt/riskline /opt/riskline/
USER 10001:10001
EXPOSE 8000
ENTRYPOINT ["riskline"]
CMD ["serve", "--host", "0.0.0.0"]

FROM base AS worker-base
# tini reaps what git leaves behind when a job is cut short.
RUN apt-get update \
    && apt-get install --yes --no-install-recommends git tini \
    && rm -r /var/lib/apt/lists/*
COPY --from=base-model /base-model /opt/base-model/
ENV RISKLINE_BASE_MODEL=/opt/base-model \
    HF_HUB_OFFLINE=1
ENTRYPOINT ["tini", "-s", "--", "riskline"]
CMD ["worker"]

# torch's default build brings its own CUDA libraries; the driver comes from the host.
FROM worker-base AS worker-cuda
RUN pip install --requirement /opt/riskline/models.txt
COPY --from=package /package/opt/riskline /opt/riskline/
ENV RISKLINE_DEVICE=cuda \
    NVIDIA_DRIVER_CAPABILITIES=compute,utility
USER 10001:10001

FROM worker-base AS worker
RUN pip install --no-deps --index-url https://download.pytorch.org/whl/cpu torch \
    && pip install --requirement /opt/riskline/models.txt
COPY --from=package /package/opt/riskline /opt/riskline/
USER 10001:10001
