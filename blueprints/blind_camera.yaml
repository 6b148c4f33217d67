blueprint:
  name: "edgeface: blind camera"
  description: >-
    Notifies a phone when a camera is offline, covered or frozen, or edgeface itself is off, and again when it sees.
  domain: automation
  homeassistant:
    min_version: 2024.11.0
  input:
    blind:
      name: Cameras
      description: The "Camera … blind" entities to watch.
      selector:
        entity:
          multiple: true
          filter: {integration: mqtt, domain: binary_sensor, device_class: problem}
    patience:
      name: Wait first
      description: A shorter outage, such as a restart, is not reported.
      default: 60
      selector:
        number: {min: 1, max: 3600, unit_of_measurement: s, mode: box}
    notify:
      name: Notify action
      description: For a phone with the companion app, it is like notify.mobile_app_my_phone.
      default: notify.notify
      selector:
        text:

mode: parallel
max: 20
triggers:
  - trigger: state
    entity_id: !input blind
    from: "off"
    for: {seconds: !input patience}
  # After a power cut, a camera may never come back, and so never changes from "off".
  - trigger: homeassistant
    event: start
    id: start
variables:
  blind: !input blind
  watched: "{{ blind if trigger.id == 'start' else [trigger.entity_id] }}"
actions:
  - if: "{{ trigger.id == 'start' }}"
    then:
      - wait_template: "{{ expand(watched) | rejectattr('state', 'eq', 'off') | list | count == 0 }}"
        timeout: {seconds: !input patience}
  - variables:
      dark: "{{ expand(watched) | rejectattr('state', 'eq', 'off') | map(attribute='entity_id') | list }}"
  - condition: "{{ dark | count > 0 }}"
  - variables:
      cameras: "{{ expand(dark) | map(attribute='name') | map('regex_replace', ' blind$', '') | join(' and ') }}"
      see: "{{ 'sees' if dark | count == 1 else 'see' }}"
  - action: !input notify
    data:
      message: "{{ cameras }} {{ see }} nothing{{ ', as edgeface is off' if is_state(dark[0], 'unavailable') else '' }}"
  - wait_template: "{{ expand(dark) | rejectattr('state', 'eq', 'off') | list | count == 0 }}"
  - condition: "{{ expand(dark) | list | count > 0 }}" # Not if the camera was removed
  - action: !input notify
    data:
      message: "{{ cameras }} {{ see }} again"
