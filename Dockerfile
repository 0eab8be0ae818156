FROM python:3.11-slim AS build
RUN python -m venv /opt/cmweb
WORKDIR /source
COPY requirements/server.txt requirements.txt
RUN /opt/cmweb/bin/pip install --no-cache-dir -r requirements.txt
COPY pyproject.toml README.md ./
COPY cmweb cmweb
COPY synth_engine synth_engine
COPY templates templates
COPY static static
RUN /opt/cmweb/bin/pip install --no-cache-dir --no-deps .

FROM python:3.11-slim
# A new volume takes its owner and mode from the folder that it is mounted on.
RUN useradd --uid 10001 --no-create-home cmweb \
    && install -d -o cmweb -g cmweb -m 700 /data /data/public /data/confidential /data/keys
COPY --from=build /opt/cmweb /opt/cmweb
ENV PATH=/opt/cmweb/bin:$PATH CMWEB_HOME=/data PYTHONUNBUFFERED=1
USER 10001
WORKDIR /data
EXPOSE 8000
CMD ["gunicorn", "--config", "python:cmweb.operations.gunicorn", "--bind", "0.0.0.0:8000"]
