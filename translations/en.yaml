# The words of the Home Assistant app's Configuration page. Its options are in config.yaml.
configuration:
  console_users:
    name: Console users
    description: Add the user name that you log in to Home Assistant with. Only those listed here can open edgeface.
  cameras:
    name: Cameras
    description: You can also add cameras in the console, where you see their picture.
    fields:
      name: {name: Name, description: "Letters, digits, _ and -, such as porch"}
      source: {name: Address, description: "Such as rtsp://192.168.1.20/Preview_01_sub, or usb"}
      user: {name: User}
      password: {name: Password}
      rotation: {name: Rotation, description: Degrees clockwise that turn the picture upright}
      verify_certificate: {name: Check its certificate, description: On unless you turn it off}
      liveness: {name: Tell photos from faces, description: For this camera alone}
  device:
    name: Device name
    description: It is part of each entity's id. The default is home.
  snapshots:
    name: Send a picture of each visit
    description: For your notifications. It shows the whole scene.
  liveness:
    name: Tell photos from faces
    description: On unless you turn it off. Without it, a photo of someone gets their name.
  false_name_rate:
    name: False name rate
    description: The share of strangers who may get someone's name. The default is 0.0015.
  visit_days:
    name: Days of history
    description: The default is 30.
  keep_strangers:
    name: Keep strangers' faces
    description: On unless you turn it off. The inbox shows them for up to 7 days, so that you can name them.
